"""A reader, a writer and an admin. No other folder imports kafka-python or sees its errors."""
