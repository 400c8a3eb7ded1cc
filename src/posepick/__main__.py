from posepick.cli import main

main()
