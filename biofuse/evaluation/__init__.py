"""The experiment of §5 of Murakami, Takahashi and Matsuura, on any images or scores."""
