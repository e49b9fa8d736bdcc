"""What `open` joins together: loaders, approvals and the model."""
