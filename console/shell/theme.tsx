import { Monitor, Moon, Sun } from 'lucide-react';
import { useState } from 'react';
import { IconButton } from '../ui/button.tsx';

const THEMES = {
  system: { icon: Monitor, next: 'light' },
  light: { icon: Sun, next: 'dark' },
  dark: { icon: Moon, next: 'system' },
} as const;
type Theme = keyof typeof THEMES;

function storedTheme(): Theme {
  const theme = localStorage.getItem('theme');
  return theme === 'light' || theme === 'dark' ? theme : 'system';
}

document.documentElement.dataset.theme = storedTheme();

export function ThemeButton() {
  const [theme, setTheme] = useState(storedTheme);
  const { icon, next } = THEMES[theme];
  function change() {
    localStorage.setItem('theme', next);
    document.documentElement.dataset.theme = next;
    setTheme(next);
  }
  return <IconButton icon={icon} label={`Theme: ${theme}. Change to ${next}`} onClick={change} />;
}
