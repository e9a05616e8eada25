"""What is left of a file that was cut off or lost its index, which the libraries refuse as a whole."""
