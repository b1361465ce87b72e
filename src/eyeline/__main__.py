from eyeline.cli import main

main()
