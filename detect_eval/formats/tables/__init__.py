"""Tables with a row a box: CSV files, data frames and arrays."""
