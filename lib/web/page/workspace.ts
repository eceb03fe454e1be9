import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ListedSheet } from "../../store/queries/list_sheets.ts";

/** The sheets and saved views that the token can access. */
export const SheetListContext = createContext<ListedSheet[]>([]);

/** Returns the stored sheets, without the saved views. */
export function useStoredSheets(): ListedSheet[] {
  return useContext(SheetListContext).filter(({ kind }) => kind !== "view");
}

/** Returns a function that gives the display name for a slug, or the slug if its sheet is not listed. */
export function useSheetNames(): (slug: string) => string {
  const sheets = useContext(SheetListContext);
  return (slug) => sheets.find((sheet) => sheet.slug === slug)?.name ?? slug;
}
