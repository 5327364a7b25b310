from turnkeep_services.cli.main import app

app(prog_name="turnkeep")
