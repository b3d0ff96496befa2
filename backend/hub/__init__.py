"""Running on a Hugging Face Space: its environment, its storage bucket and ZeroGPU."""
