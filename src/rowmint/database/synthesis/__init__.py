"""The model of a whole database. Each table is drawn given what the tables before it hold."""
