"""Fine-tuning a model into its stylized or adversarial variant, and measuring the result."""
