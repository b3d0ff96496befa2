"""Creating and updating a Hugging Face Space."""
