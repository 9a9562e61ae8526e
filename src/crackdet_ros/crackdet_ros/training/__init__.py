"""Networks, data and training. Only this subpackage imports torch and e2cnn."""
