"""Charts and offline pages. Plotly and Jinja2 are imported on first use."""
