"""The requests that the console's pages make, with a module for each page."""
