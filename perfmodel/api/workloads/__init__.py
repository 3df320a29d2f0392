"""Named kernels with their parameters, inputs and references: what `pm.run` adds to `pm.launch`."""
