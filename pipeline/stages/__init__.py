"""One folder for each stage. A stage is a plain function that knows neither the graph nor Prefect."""
