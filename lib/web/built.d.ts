/** The exports of the module that .scripts/bundle_page.ts generates. */
export interface PageBundle {
  script: string;
  style: string;
}

export const page: PageBundle;
export const app: PageBundle;
/** The script that the page loads to draw a chart. */
export const chartScript: string;
