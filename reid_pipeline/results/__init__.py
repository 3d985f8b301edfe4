"""The results folder: its database, its exports, and scores against labels."""
