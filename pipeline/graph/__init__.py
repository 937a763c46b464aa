"""The declaration of the stages, and how a run chains them: jobs, plans and promotion."""
