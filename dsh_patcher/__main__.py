import gc


def run() -> None:
    # People run install before every launch of DSH, and collecting garbage during imports is a tenth of its time.
    gc.disable()
    from dsh_patcher.cli import main

    gc.freeze()
    gc.enable()
    main()


if __name__ == "__main__":
    run()
