"""The operations that the command and the console perform on a cluster, with the user's credentials."""
