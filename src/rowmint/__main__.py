from rowmint.cli import main

main()
