"""What runs a network. Each runtime is imported only once it is wanted."""
