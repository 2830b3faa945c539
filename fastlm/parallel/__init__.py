"""Working side by side: in this process, in worker processes, on an executor or on Dask."""
