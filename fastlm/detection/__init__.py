"""One scan, from surface to result. `pipeline` reads as the stages do, and the folders bear their names."""
