from gapfit.cli import main

main()
