"""A reader for each kind of file. Those of grids return blocked cells [y, x], with y up."""
