from cdp_index.interfaces.cli import main

if __name__ == "__main__":
    main()
