"""Catalogs, and the SQL files, servers, folders and workbooks that hold several tables."""
