from heatcore.cli.main import main

main()
