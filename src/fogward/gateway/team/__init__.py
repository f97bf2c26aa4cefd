"""Messages between colleagues, and what they share of a patient for a second opinion."""
