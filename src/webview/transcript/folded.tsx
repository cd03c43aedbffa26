import type { ComponentChildren } from 'preact';

/** Outlives the rows, which exist only while they are near the screen. */
const opened = new Set<string>();

interface Props {
  id: string;
  kind?: string;
  icon: ComponentChildren;
  label: ComponentChildren;
  children: ComponentChildren;
}

export function Folded({ id, kind = '', icon, label, children }: Props) {
  return (
    <details
      class={`folded ${kind}`}
      open={opened.has(id)}
      onToggle={({ currentTarget }) => (currentTarget.open ? opened.add(id) : opened.delete(id))}
    >
      <summary>
        {icon}
        {label}
      </summary>
      {children}
    </details>
  );
}
