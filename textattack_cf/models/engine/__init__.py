"""What runs a local chat model: OpenVINO GenAI on a CPU, and transformers otherwise."""
