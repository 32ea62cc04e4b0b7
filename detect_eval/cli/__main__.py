from detect_eval.cli import main

main()
