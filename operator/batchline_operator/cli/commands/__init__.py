"""The commands' options and help texts.

Help and shell completion need only these, so they import little but click. Each command imports the module
that does its work when it is called.
"""
