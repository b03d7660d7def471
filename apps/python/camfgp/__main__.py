from _camfgp_program import main

if __name__ == "__main__":
    main()
