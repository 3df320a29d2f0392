"""The built-in workloads, one to a module. They use only what a user's kernel can use."""
