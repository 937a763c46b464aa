"""Config, the artifact store, the stage graph and the stages. Nothing here knows Prefect."""
