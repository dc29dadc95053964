"""What a user can do on a cluster, with their own credentials. The command line and the console share it."""
