/** Excludes abbreviations and offsets, which the engines interpret differently. */
export const TIME_ZONE_PATTERN = /^(?:UTC|utc|[A-Za-z]+\/[A-Za-z0-9_\/+-]+)$/;

/** Whether `zone` is "UTC" or the IANA name of a time zone. */
export function isTimeZone(zone: string): boolean {
  try {
    new Temporal.ZonedDateTime(0n, zone);
    return TIME_ZONE_PATTERN.test(zone);
  } catch {
    return false;
  }
}
