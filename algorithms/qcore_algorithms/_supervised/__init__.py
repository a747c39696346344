"""What the supervised algorithms share: options, data, filters, model bases, and one way to fit."""
