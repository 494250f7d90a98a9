from vizbow.cli.main import vizbow

vizbow(prog_name="vizbow")
