from firesift.cli.main import main

main()
