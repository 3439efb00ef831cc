"""From one file to its entries, with a module for each format. `table` lists them."""
