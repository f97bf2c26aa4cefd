"""A site's side of federated training: its table, and the sums that it gives its hub."""
