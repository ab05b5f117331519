"""The kernels that split text into words and see through disguises."""
