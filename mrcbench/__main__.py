from mrcbench.cli.main import main

main(prog_name="mrcbench")
