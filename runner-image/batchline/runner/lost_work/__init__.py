"""Detects work that an application began and did not finish, of which Python would at most warn."""
