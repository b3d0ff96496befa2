"""The Gradio tabs. Each page connects events to the backend and renders the result."""
