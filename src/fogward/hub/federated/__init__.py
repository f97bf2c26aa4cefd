"""The hub's side of federated training: asking the sites, judging their answers, adding them up."""
