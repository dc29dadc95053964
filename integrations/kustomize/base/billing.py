def main(args: list[str]) -> None:
    region, day = args
    print(f"Billing {region} for {day}")
