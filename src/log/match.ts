/** What matching a page to a mockup found. It is logged with the picture of the differences, for its card. */
import * as z from 'zod';

/** A change to a source file, so that it can be applied later. Lines and columns count from 1. */
const editSchema = z.object({
  line: z.int().min(1),
  column: z.int().min(1),
  oldText: z.string(),
  newText: z.string(),
  /** Of the whole lines that hold `oldText`, which in a minified file are too long to log. */
  linesHash: z.string(),
});
export type SourceEdit = z.infer<typeof editSchema>;

/** In the words of the source. A new rule has a `file` and no `line`. */
const fixSchema = z.object({
  selector: z.string(),
  property: z.string(),
  from: z.string(),
  to: z.string(),
  file: z.string().optional(),
  line: z.int().optional(),
  /** What to do, where that is not to set the value on that line, or what else it changes. */
  note: z.string().optional(),
  edit: editSchema.optional(),
});
export type SourceFix = z.infer<typeof fixSchema>;

/** Each `number` is the one on the picture. */
export const matchSchema = z.object({
  /** `explains` is a share of the difference. */
  fixes: z.array(fixSchema.extend({ number: z.int(), explains: z.number().optional() })),
  unexplained: z.array(z.object({ number: z.int(), text: z.string() })),
  /** The share of the pixels that would differ with all of the fixes. */
  shareAfter: z.number(),
  /** The ids of these pictures. */
  mockup: z.string(),
  page: z.string(),
  fixed: z.string().optional(),
});
export type Match = z.infer<typeof matchSchema>;
